ainic_module(probe USES base host image report squashfs tree verbs)
