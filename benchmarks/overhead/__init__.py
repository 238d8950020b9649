"""What a harness costs when the model costs nothing: Milepost beside five peers and a bare loop."""
