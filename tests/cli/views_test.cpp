#include "base/json.h"
#include "support/sandbox.h"

namespace ainic::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Cli : public Sandbox {
protected:
  Strings command_names() const {
    const auto names =
        sh("source <(ainic manual bash); COMP_WORDS=(ainic '') COMP_CWORD=1; _ainic; echo \"${COMPREPLY[*]}\"");
    const auto words = split(names);
    return {words.begin(), words.end()};
  }

  /// As a standard XML parser reads it: "NAME:OUTCOME" for each test case, after the suite's counts.
  std::string junit_cases(const std::string& file) const {
    return sh(
        "python3 -c 'import sys, xml.etree.ElementTree as x; s = x.parse(sys.argv[1]).getroot()[0]; "
        "print(s.get(\"failures\"), s.get(\"errors\"), *(c.get(\"name\") + \":\" + c[0].tag for c in s))' " +
        file);
  }

  std::string on_terminal(const std::string& command) const {
    return execute({"script", "-qec", command, "/dev/null"}).out;
  }
};

TEST_F(Cli, EveryCommandHasExamplesInItsHelpAndASectionInTheManPage) {
  const auto page =
      sh("ainic manual man | groff -man -Tascii -P-cbou -ww 2>warnings; cat warnings >&2; test ! -s warnings");
  ASSERT_THAT(command_names(), testing::IsSupersetOf({"check", "swap", "log", "fleet"}));
  for (const auto& name : command_names()) {
    EXPECT_THAT(std::string(cut(ainic({name, "--help"}).out, "Examples:").second), HasSubstr("ainic " + name));
    EXPECT_THAT(page, HasSubstr("\n   " + name + "\n"));
  }
}

TEST_F(Cli, ShellsCompleteOptionsAndChoices) {
  EXPECT_EQ(
      sh("source <(ainic manual bash); COMP_WORDS=(ainic swap x --bun) COMP_CWORD=3; _ainic; echo \"${COMPREPLY[*]}\""),
      "--bundle\n");
  EXPECT_EQ(sh("source <(ainic manual bash); COMP_WORDS=(ainic check --via k) COMP_CWORD=3; _ainic; echo "
               "\"${COMPREPLY[*]}\""),
            "kubernetes\n");
  EXPECT_THAT(sh("ainic manual fish >c.fish; fish -c 'source c.fish; complete -C \"ainic swap --bu\"'"),
              HasSubstr("--bundle\t"));
  EXPECT_THAT(sh("ainic manual zsh >_ainic; zsh -c '_arguments() { print -l -- \"$@\" }; words=(ainic swap -) "
                 "CURRENT=3; source ./_ainic'"),
              HasSubstr("\n--bundle["));
}

TEST_F(Cli, JUnitHasAFailureForAFailureAndAnErrorForWhatIsUnknown) {
  sh("fake-host host --nics 1 --port-state down --fw-ver $'<&\"\\e'; printf '<\\xff\\n' "
     ">host/proc/sys/kernel/hostname");
  EXPECT_EQ(ainic({"host", "--root", "host", "--junit", "host.xml"}).status, 1);
  EXPECT_THAT(junit_cases("host.xml"), testing::StartsWith("2 0 verdict:failure port-down:failure"));
  write("quiet.log", "step 1\n");
  EXPECT_EQ(ainic({"log", "quiet.log", "--junit", "log.xml"}).status, 3);
  EXPECT_THAT(junit_cases("log.xml"), testing::StartsWith("0 2 verdict:error"));
  EXPECT_EQ(ainic({"host", "--root", "absent", "--junit", "host.xml"}).status, 2);
  EXPECT_EQ(junit_cases("host.xml"), "0 2 verdict:error unfinished:error\n");
}

TEST_F(Cli, ColourIsOnlyForATerminalAndYieldsToNoColor) {
  sh("fake-host host --nics 1");
  environment["TERM"] = "xterm";
  environment["NO_COLOR"] = "";
  EXPECT_THAT(on_terminal("ainic host --root host"), HasSubstr("\x1B[1;32mPASS"));
  EXPECT_THAT(ainic({"host", "--root", "host"}).out, Not(HasSubstr("\x1B")));
  EXPECT_THAT(on_terminal("NO_COLOR=1 ainic host --root host"), testing::StartsWith("PASS"));
}

TEST_F(Cli, AFullStandardOutputIsAnError) {
  const auto outcome = execute({"sh", "-c", "ainic cache >/dev/full"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("No space"));
}

TEST_F(Cli, TheCacheDropsWhatWasUsedLongestAgoAndCanBeCleared) {
  sh(R"(mkdir -p cache/ainic/{layers-0,other} root/etc; cd cache/ainic
        for age in 0 2 3 4; do truncate -s 400000 layers-0/$age; touch -d "$age hours ago" layers-0/$age; done
        touch -d '2 hours ago' layers-0/.ainic-1.tmp other/kept; cd ../..
        umoci init --layout image; umoci new --image image:a; tar -C root -cf l.tar .; umoci raw add-layer --image image:a l.tar)");
  environment["AINIC_CACHE_LIMIT_MB"] = "1";
  ASSERT_EQ(ainic({"inspect", "oci:image"}).status, 0);
  EXPECT_EQ(sh("ls -A cache/ainic/layers-0"), "0\n2\n");
  EXPECT_GT(ainic({"cache", "--json"}).json()["bytes"], 800'000);
  EXPECT_EQ(ainic({"cache", "--clear", "--json"}).json()["bytes"], 0);
  EXPECT_EQ(sh("find cache -type f"), "cache/ainic/other/kept\n");
}

}  // namespace
}  // namespace ainic::test
