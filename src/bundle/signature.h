#pragma once

#include <optional>
#include <string>

namespace ainic {

/// The keys that a repository's signature is checked against.
struct Keyring {
  std::string name;
  std::optional<std::string> keys;  ///< In OpenPGP's binary form.
  std::string problem;              ///< Why there are none.

  /// Armoured or binary.
  static Keyring from_file(const std::string& file);
  /// From the vendor's site or the cache; AINIC_VENDOR_KEY gives another URL or a file. Failure is a `problem`.
  static Keyring of_vendor();
};

struct CheckedText {
  std::string text;         ///< Of a good signature, only what it covers.
  std::string fingerprint;  ///< Of the key, when the signature is good.
  std::string problem;      ///< Otherwise why it could not be checked.
};

/// Checks a clear-signed text, or one with a detached signature, with gpgv. Refuses a signature that is bad, or whose
/// key has expired or been revoked.
CheckedText check_signature(const std::string& text, const std::optional<std::string>& detached,
                            const Keyring& keyring);

}  // namespace ainic
