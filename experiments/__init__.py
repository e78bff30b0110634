"""What is particular to a publication, example studies, and benchmarks."""
