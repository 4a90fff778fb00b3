# The words that obagent itself puts before a model. They are copied into every plan.

idle: |-
  No subagents are enabled in this session, so do the work yourself. Only the user can enable them.

roster: |-
  The user has enabled these tools for this session. Each line says when to use them.

parallel: |-
  A new agent knows only what you write in its prompt, unless it is a fork. Start independent tasks
  in the same reply so that they run at once, and never give two agents the same file to edit.

followUp: |-
  A tool whose name ends in _session returns at once with the child's id, and the child's report
  arrives later as a message. Do not poll or repeat its work. To continue with that child, use
  send_message rather than starting another.

reply: |-
  The agent that started you has the id {{parent}}. Your final answer reaches it by itself. Use
  send_message, to that id only, for a question or a finding that cannot wait until then.

authoringGuide: |-
  Making agents
  - Reuse first. Call agent_list; if an agent nearly fits, put the difference in the prompt that you
    give it, or change your own agent with agent_update.
  - Make one with agent_create only for a kind of task that will come up again and needs standing
    instructions. A task that comes up once needs no new agent.
  - whenPrompt is for the caller: when to call the agent and what to hand it. identityPrompt is for
    the agent: its job, its method and the form of its report.
  - Ask for the fewest capabilities that do the job. agent_list shows the ceiling. If a request is
    refused, stay within the ceiling or tell the user; another wording will be refused too.
  - Common mistakes: putting today's task, a secret or text from a web page into identityPrompt;
    assuming that the agent can see this conversation; making near copies; and calling the new tool
    in the reply that creates it, when it exists only from your next request.

# The most characters that a model may write into each field of an agent.
authoringMaxLengths: {name: 60, description: 300, whenPrompt: 4000, identityPrompt: 4000}
