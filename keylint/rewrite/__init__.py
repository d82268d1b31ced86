"""Work out the edits that would mend a finding. Applying them is the job of `keylint.fix`."""
