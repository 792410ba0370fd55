ainic_module(guard USES base check host log rccl report)
