ainic_tests(swap_files USES bundle)
