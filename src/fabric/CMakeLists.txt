ainic_module(fabric USES base fleet host image probe report selection verbs LINKS OpenSSL::Crypto)
