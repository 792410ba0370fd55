ainic_module(bundle USES base tree package report)

ainic_embed(bundle data/catalogue.json catalogue.inc)
