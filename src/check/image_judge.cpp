#include "check/image_judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "check/image_rules.h"
#include "check/pair_rules.h"
#include "rccl/lint.h"
#include "squashfs/shell_effects.h"

namespace ainic {
namespace {

Finding environment_unknown(const OpenedImage& image) {
  const bool moves_libraries = std::ranges::any_of(image.uncertain_variables, [](const std::string& name) {
    return is_one_of(name, {shell::any_variable, "LD_LIBRARY_PATH", "LD_PRELOAD", "RDMAV_DRIVERS", "IBV_DRIVERS"});
  });
  Strings places = image.undecided_lines;
  places.resize(std::min<std::size_t>(places.size(), 10));
  return {"environment-unknown",
          moves_libraries ? Severity::warning : Severity::note,
          moves_libraries
              ? "where libraries are looked for depends on lines of the image that take effect only at launch"
              : "the image's environment was read without the lines whose effect is known only at launch",
          std::move(places),
          "ainic check  # inside the container",
          moves_libraries};
}

/// An index is searched for the platform, but a lone image, a squashfs or a folder is whatever it is.
void require_usual_processor(const ImageFacts& image) {
  if (OpenOptions().platform == "linux/" + image.architecture) return;
  throw Error(fmt::format("{} is built for {}, not for {}", image.name, image.architecture, OpenOptions().platform))
      .hint(fmt::format("if the host has that processor, add --platform linux/{}", image.architecture));
}

}  // namespace

ImageFacts facts_of(const OpenedImage& image) try {
  ImageFacts facts = read_image_facts(*image.tree, image.environment, image.unread_layers > 0);
  facts.name = image.name;
  return facts;
} catch (const Error& error) {
  throw error.within("cannot read " + image.name);
}

ImageJudge::ImageJudge(const OpenedImage& image, bool is_own_system)
    : image_(image), facts_(facts_of(image)), rccl_(facts_, *image.tree, is_own_system) {
  if (!is_own_system && image.platform == OpenOptions().platform) require_usual_processor(facts_);
  look_up_bundle(facts_, catalogue_);
}

Findings ImageJudge::on(const HostFacts& host, const std::string& remedy) const {
  Findings findings = judge_pair(facts_, host, catalogue_, remedy);
  append(findings, judge_image(facts_, remedy));
  append(findings, judge_rccl(rccl_, host, current_environment(), remedy));
  if (!image_.undecided_lines.empty()) findings.push_back(environment_unknown(image_));
  return findings;
}

}  // namespace ainic
