#include "base/json.h"
#include "support/image_bed.h"

namespace ainic::test {
namespace {

class HostsLibionic : public ImageBed {
protected:
  HostsLibionic() {
    make_host("host");
    sh("cp -a " + shared_root(a77) + "/{etc,lib*,usr,var} host");
  }

  Json libionic() const { return ainic({"host", "--root", "host", "--json"}).json()["libionic"]; }
};

TEST_F(HostsLibionic, HasItsVersionFromDpkgOrElseFromItsName) {
  EXPECT_EQ(libionic(), (Json{{"path", library_folder() + "/libionic.so.1.1.54.0-187"},
                              {"version", a77.libionic},
                              {"abi_min", 1},
                              {"abi_max", 1}}));

  sh("rm -r host/var/lib/dpkg");
  EXPECT_EQ(libionic()["version"], "54.0-187");

  sh("rm host/etc/libibverbs.d/ionic.driver");
  EXPECT_TRUE(libionic().is_null());
}

}  // namespace
}  // namespace ainic::test
