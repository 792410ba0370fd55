ainic_tests(beds)
