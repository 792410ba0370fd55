ainic_module(swap USES base bundle check elf image inspect package report tree)
