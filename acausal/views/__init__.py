"""What people look at: plots, diagrams and notebook displays."""
