ainic_module(base LINKS fmt::fmt nlohmann_json::nlohmann_json Threads::Threads OpenSSL::Crypto ZLIB::ZLIB
  PkgConfig::archive PkgConfig::curl PkgConfig::isal PkgConfig::zstd)
