ainic_module(probe USES base image report squashfs verbs)
