#include "stores/store_bed.h"

namespace ainic::test {
namespace {

using testing::HasSubstr;

class Sealed : public StoreBed {
protected:
  Sealed() { unpack(base, "root"); }

  /// As `enroot import` does, with its default options.
  void import(const std::string& file, const std::string& variables = {}) const {
    write("root/etc/rc", "exec \"$@\"\n");
    write("root/etc/environment", variables);
    sh(shell_command({"mksquashfs", "root", file, "-all-root", "-comp", "lzo", "-noD", "-quiet", "-no-progress"}));
  }

  void expect_same_facts_and_remedy(const std::string& file, const std::string& inject) const {
    EXPECT_EQ(facts(file), facts(base));
    for (const char* destination : {"", "oci:out"}) {
      const Outcome outcome = try_swap(file, destination);
      EXPECT_EQ(outcome.status, 1) << outcome;
      EXPECT_THAT(outcome.out, HasSubstr(inject));
    }
    EXPECT_FALSE(fs::exists(path("out")));

    const Outcome outcome =
        ainic({"check", file, "--root", make_host("host", "--abi-version 4 --fw-ver " + a63.name), "--json"});
    EXPECT_THAT(outcome.finding_ids("error"), testing::Contains("abi-mismatch"));
    EXPECT_THAT(outcome.json()["findings"][0]["fix"].get<std::string>(), HasSubstr(inject));
  }
};

TEST_F(Sealed, SquashfsIsReadAndItsRemedyIsInject) {
  import("my image");

  expect_same_facts_and_remedy("my image", "ainic inject 'my image' --format enroot");
}

TEST_F(Sealed, SifIsReadAndItsRemedyIsInject) {
  environment["PATH"] += ":" + value_of("conda-env apptainer") + "/bin";
  sh("apptainer -q build image.sif oci:base");

  expect_same_facts_and_remedy("image.sif", "ainic inject image.sif --format apptainer");
}

TEST_F(Sealed, EnrootsEnvironmentDecidesWhichLibionicIsLoaded) {
  sh("mkdir root/opt && cp -L root$LIB/libionic.so.1 root/opt/libionic.so");
  import("plain.sqsh");
  import("shadowed.sqsh", "LD_LIBRARY_PATH=/opt\n");
  make_host("host", "--fw-ver " + a56.name);

  EXPECT_EQ(ainic({"check", "plain.sqsh", "--root", "host"}).status, 0);
  EXPECT_THAT(ainic({"check", "shadowed.sqsh", "--root", "host", "--json"}).finding_ids(),
              testing::Contains("provider-shadowed"));
}

TEST_F(Sealed, ALibraryPathThatOnlyLaunchingCouldTellIsNoPass) {
  make_host("host", "--fw-ver " + a56.name);
  const auto check_with = [&](const std::string& script) {
    write("root/.singularity.d/env/90-environment.sh", script);
    return ainic({"check", "./root", "--root", "host", "--json"});
  };

  const Outcome harmless = check_with("export CORES=$(nproc)\n");
  EXPECT_EQ(harmless.status, 0) << harmless;
  EXPECT_THAT(harmless.finding_ids("note"), testing::Contains("environment-unknown"));
  EXPECT_EQ(check_with("ROOT=$(hipconfig --path)\nexport LD_LIBRARY_PATH=$ROOT/lib\n").status, 3);
  for (const char* script :
       {"eval \"$(conda shell.bash hook)\"", ". /site/setup.sh", "source $(find /opt -name vars.sh)",
        "conda() { . /x; }\nconda activate", "export $(cat /opt/variables)", "set -a",
        "case $HOME in *) . /opt/x.sh;; esac", "command . /opt/x.sh",
        "f() { g; }\ng() { if x; then :; else LD_PRELOAD=/x; fi; f; }\n! f", ": ${LD_LIBRARY_PATH:=/x}",
        "for LD_LIBRARY_PATH in /x; do :; done", "declare -x LD_PRELOAD=/x.so", "LD_LIBRARY_PATH+=:/x",
        "grep -q a b && unset RDMAV_DRIVERS", "grep -q a b && return\nexport LD_LIBRARY_PATH=/x"}) {
    EXPECT_EQ(check_with(script).status, 3) << script;
  }
  for (const char* script :
       {"set -e\nunused() { eval x; }\ngrep -q a b && return\nexport A=1\ncd .", "export \"A=b\" a.b=c",
        "deactivate () {\nif [ -n \"$OLD\" ]; then PATH=$OLD; export PATH; fi\n}\ndeactivate"}) {
    EXPECT_EQ(check_with(script).status, 0) << script;
  }
}

TEST_F(Sealed, TruncatedSquashfsIsNamedSo) {
  import("image.sqsh");
  sh("truncate -s -9000 image.sqsh");

  expect_unusable(ainic({"inspect", "image.sqsh"}), "cut short");
}

}  // namespace
}  // namespace ainic::test
