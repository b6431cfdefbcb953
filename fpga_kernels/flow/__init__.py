"""From the RTL to netlists and xclbins."""
