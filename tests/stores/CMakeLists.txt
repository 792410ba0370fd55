ainic_tests(stores USES image)
