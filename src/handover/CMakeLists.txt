ainic_module(handover USES base check host inspect log report)
