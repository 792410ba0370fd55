ainic_tests(core USES image)
