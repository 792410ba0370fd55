ainic_module(fleet USES base host report)
