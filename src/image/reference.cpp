#include "image/reference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace ainic {
namespace {

bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(signs, {&c, 1});
  });
}

bool is_repository(const std::string& name) {
  const auto is_component = [](std::string_view part) {
    return is_made_of(part.substr(0, 1), "") && is_made_of(part, "._-");
  };
  return !name.empty() && name.size() <= 255 && !name.starts_with('/') && !name.ends_with('/') &&
         !contains(name, "//") && std::ranges::all_of(split(name, "/"), is_component);
}

}  // namespace

Reference Reference::parse(std::string_view text) {
  const auto invalid = [&](std::string_view why) {
    return Error(fmt::format("'{}' is not an image's name: {}", text, why));
  };
  Reference reference{.registry = "docker.io"};
  auto [name, digest] = cut(text, "@");
  if (contains(text, "@")) {
    // Not quoted back: what stands before the @ may be a password.
    if (!digest.starts_with("sha"))
      throw Error("an image's name may have only a digest after '@'; credentials go in Docker's config");
    reference.digest = Digest(std::string(digest));
  }
  if (const auto [first, rest] = cut(name, "/");
      contains(name, "/") && (first.find_first_of(".:") != std::string_view::npos || first == "localhost")) {
    if (!is_made_of(first, ".-:[]") || first.starts_with('.')) throw invalid("its registry is not a host name");
    if (first != "index.docker.io" && first != "registry-1.docker.io") reference.registry = to_lower(first);
    name = rest;
  }
  const auto [repository, tag] = cut(name, ":");
  reference.repository = repository;
  reference.tag = contains(name, ":") || reference.digest ? tag : "latest";
  if (!is_repository(reference.repository))
    throw invalid("a repository has only letters, digits, '.', '_', '-' and '/'");
  if (reference.repository != to_lower(repository)) throw invalid("a repository is in lower case");
  if (contains(name, ":") && (tag.size() > 128 || !is_made_of(tag.substr(0, 1), "_") || !is_made_of(tag, "._-"))) {
    throw invalid("a tag has 1 to 128 letters, digits, '.', '_' and '-'");
  }
  if (reference.registry == "docker.io" && !contains(repository, "/")) reference.repository.insert(0, "library/");
  return reference;
}

std::string Reference::str() const {
  return fmt::format("{}/{}{}{}", registry, repository, tag.empty() ? "" : ":" + tag,
                     digest ? "@" + digest->str() : "");
}

}  // namespace ainic
