ainic_module(fleet USES base check host report)
