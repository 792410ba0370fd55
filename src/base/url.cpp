#include "base/url.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <cctype>
#include <memory>

#include "base/error.h"
#include "base/libcurl.h"
#include "base/text.h"

namespace ainic {
namespace {

class ParsedUrl {
public:
  explicit ParsedUrl(const std::string& text) { go_to(text); }

  void go_to(const std::string& reference) {
    if (LIBCURL(curl_url_set)(handle_.get(), CURLUPART_URL, reference.c_str(), 0) != CURLUE_OK ||
        !is_http_url(part(CURLUPART_URL))) {
      throw Error(fmt::format("'{}' is not an http or https URL", without_credentials(cut(reference, "?").first)));
    }
  }

  std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    if (LIBCURL(curl_url_get)(handle_.get(), which, &text, flags) != CURLUE_OK) return {};
    return std::unique_ptr<char, void (*)(void*)>(text, LIBCURL(curl_free)).get();
  }

private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{LIBCURL(curl_url)(), LIBCURL(curl_url_cleanup)};
};

}  // namespace

Url::Url(const std::string& text) : text_(ParsedUrl(text).part(CURLUPART_URL)) {}

Url Url::follow(const std::string& reference) const {
  ParsedUrl parsed(text_);
  parsed.go_to(reference);
  return Url(parsed.part(CURLUPART_URL));
}

Url Url::with_query(std::string_view name, std::string_view value) const {
  return Url(fmt::format("{}{}{}={}", text_, contains(text_, "?") ? '&' : '?', name, percent_encode(value)));
}

std::string Url::str() const { return without_credentials(cut(text_, "?").first); }
std::string Url::host() const { return to_lower(ParsedUrl(text_).part(CURLUPART_HOST)); }
bool Url::is_https() const { return text_.starts_with("https:"); }

std::string Url::origin() const {
  const ParsedUrl parsed(text_);
  return fmt::format("{}://{}:{}", parsed.part(CURLUPART_SCHEME), host(),
                     parsed.part(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

bool Url::is_loopback() const {
  const auto name = host();
  in_addr address{};
  if (::inet_pton(AF_INET, name.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return name == "localhost" || name == "[::1]";
}

bool is_http_url(std::string_view text) {
  const auto scheme = to_lower(text.substr(0, 8));
  return scheme.starts_with("http://") || scheme.starts_with("https://");
}

std::string without_credentials(std::string_view uri) {
  const auto [scheme, rest] = cut(uri, "://");
  const auto at = cut(rest, "/").first.rfind('@');
  return at == std::string_view::npos ? std::string(uri) : fmt::format("{}://{}", scheme, rest.substr(at + 1));
}

std::string percent_encode(std::string_view text, std::string_view also_plain) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || contains(also_plain, {&c, 1});
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  if (text.empty()) return {};
  return std::unique_ptr<char, void (*)(void*)>(
             LIBCURL(curl_easy_unescape)(nullptr, text.data(), static_cast<int>(text.size()), nullptr),
             LIBCURL(curl_free))
      .get();
}

}  // namespace ainic
