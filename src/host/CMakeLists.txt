ainic_module(host USES base report selection tree LINKS simdjson::simdjson)
