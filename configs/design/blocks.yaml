# Permuted blocks in order of arrival
_target_: simstudy.designs.blocks.Blocks
size: 4  # or a list to draw each block's size from
share: 0.5
