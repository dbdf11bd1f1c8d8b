"""What a study is: its design, cells and tasks, and the keys and seeds that name them."""
