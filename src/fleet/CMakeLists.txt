ainic_module(fleet USES base bundle check host inspect report)
