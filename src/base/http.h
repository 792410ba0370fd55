#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/source.h"
#include "base/text.h"
#include "base/url.h"

namespace ainic {

/// The connection failed, broke or stalled.
struct NetworkError : Error {
  NetworkError(const std::string& message, bool passing) : Error(message), may_pass(passing) {}

  bool may_pass;
};

struct HttpRequest {
  Url url;
  std::string method = "GET";
  Strings headers;
  std::string authorization;        ///< The header's value. It goes only to the URL's own origin, not along a redirect.
  std::function<SourcePtr()> body;  ///< Called for each attempt.
  std::optional<std::uint64_t> body_size;  ///< Without it the body is sent in chunks.
  bool body_is_secret = false;             ///< A redirect to another origin is then an error.
};

struct HttpResponse {
  Url url;  ///< After redirects.
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By lower-case name; repeated ones are joined with ", ".
  SourcePtr body;

  bool ok() const { return status / 100 == 2; }
  std::string header(const std::string& name) const;
  std::string text(std::uint64_t limit) const { return read_all(*body, limit, url.str()); }

  /// "URL answered 503", and the start of the server's explanation.
  Error error() const;
};

/// Keeps connections open between requests, from any number of threads. Proxies come from the environment.
class HttpClient {
public:
  struct Options {
    std::string unix_socket;
    std::string extra_authorities;               ///< PEM certificates, trusted besides the system's.
    std::string client_certificate, client_key;  ///< File names.
    int attempts = 5;
    std::chrono::seconds connect_limit{15};
    std::chrono::seconds stall_limit{60};  ///< Zero for none.
  };

  HttpClient();
  explicit HttpClient(Options options);

  /// Follows redirects, and tries again after a broken connection, a 408, a 429 or a 5xx that may pass.
  /// Returns once the headers are in. The body may outlive the client.
  HttpResponse send(const HttpRequest& request) const;

  class Connections;

private:
  HttpResponse follow_redirects(HttpRequest request) const;

  std::shared_ptr<Connections> connections_;
};

/// The body of `first`, taken up again where it broke off: `resend` makes the request anew with one more header.
SourcePtr resumable(HttpResponse first, std::function<HttpResponse(const std::string& range_header)> resend);

}  // namespace ainic
