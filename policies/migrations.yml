# How the built-in defaults changed. A step applies to every file of a revision below its `to`.
- to: 2
  changes:
    - every built-in entry is replaced by its current form
- to: 4
  # Revision 2 had neither id, but selections could name them until revision 4.
  renamed: {code_audit: code_review}
  retired: [fork]
- to: 5
  changes:
    - the built-in entries have new texts
    - "`code_review` is `readonly` and inherits the model; it was `full` on a fixed model"
    - "`subagent_native` opens `subagent` and `subagent_fork`; it opened `subagent_hy4`"
    - the built-in gates cover DSH 0.2's team tools, `plugin_manager` and `cordis_*`
- to: 6
  gates: [secret_files, agent_files]
  changes:
    - the new gate `secret_files` keeps `.env` files, ssh's keys and credentials from every agent
    - the new gate `agent_files` keeps children from changing the policy and agents' instructions
    - the gate `self_modification` covers `plugin_market`
