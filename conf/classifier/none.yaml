# No accuracy
{}
