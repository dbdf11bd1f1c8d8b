"""What a study is: its cells and tasks, and the keys and seeds that name them."""
