"""`translate`: a model gets only the prose, and code keeps all the rest."""
