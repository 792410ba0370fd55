ainic_module(package USES base tree)
