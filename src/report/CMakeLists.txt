ainic_module(report USES base)
ainic_embed(report docs/findings.md findings.inc)
