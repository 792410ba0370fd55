ainic_module(image USES base tree elf squashfs)
