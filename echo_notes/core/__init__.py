"""What every tier uses: errors, settings, the transcript, evidence, stored formats and wording."""
