ainic_module(rccl USES base elf host inspect report selection tree)
