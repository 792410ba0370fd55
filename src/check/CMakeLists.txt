ainic_module(check USES base bundle host image inspect probe rccl report)
