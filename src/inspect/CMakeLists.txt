ainic_module(inspect USES base tree elf package bundle report)
