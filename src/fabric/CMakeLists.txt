ainic_module(fabric USES base fleet host probe report selection verbs LINKS OpenSSL::Crypto)
