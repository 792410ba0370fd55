ainic_module(check USES base bundle host image inspect probe report)
