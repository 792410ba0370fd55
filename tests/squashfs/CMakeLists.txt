ainic_tests(squashfs USES squashfs)
