"""What is seen (`Feedback`), what is true (`Problem`) and what happened (`Round`)."""
