ainic_module(host USES base inspect report selection tree LINKS simdjson::simdjson)
