const HARMLESS = new Set(["read", "grep", "find", "ls"])
const CHANGING = new Set(["bash", "edit", "write"])

const textOf = (parts = []) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

const toolOf = ({ toolName, toolCallId, input }) => ({
  tool_name: toolName,
  tool_use_id: toolCallId,
  tool_input: input,
  is_opaque: !HARMLESS.has(toolName) && !CHANGING.has(toolName), // Another extension's may write any file.
})

export default function (pi) {
  // Of the user's copy and the project's, only the first to load speaks.
  const asked = { isTaken: false }
  pi.events.emit("ambient-awareness", asked)
  if (asked.isTaken) return
  const release = pi.events.on("ambient-awareness", (other) => (other.isTaken = true))

  // pi does not wait for every event, so the calls are kept in order here.
  let queue = Promise.resolve()

  // An exception would block a tool, or show as an error.
  const on = (name, handle) =>
    pi.on(name, async (event, context) => {
      try {
        const given = { hook_event_name: name, session_id: context.sessionManager.getSessionId(), cwd: context.cwd }
        return await handle(event, (fields) => (queue = queue.then(() => run({ ...given, ...fields }))))
      } catch {}
    })

  on("before_agent_start", async ({ prompt }, ask) => {
    const { context: content } = await ask({ text: prompt })
    if (content) return { message: { customType: "awareness", content, display: false } }
  })

  on("tool_call", async (event, ask) => {
    if (HARMLESS.has(event.toolName)) return
    const { held } = await ask(toolOf(event))
    if (held) return { block: true, reason: held }
  })

  on("tool_result", async (event, ask) => {
    const output = event.toolName === "bash" ? textOf(event.content).slice(-MAX_OUTPUT) : undefined
    const { context: text } = await ask({ ...toolOf(event), is_error: event.isError, output })
    if (text) return { content: [...event.content, { type: "text", text }] }
  })

  on("agent_end", ({ messages }, ask) =>
    ask({ text: textOf(messages.findLast((each) => each.role === "assistant")?.content) }),
  )
  on("session_compact", (_, ask) => ask())
  on("session_tree", (_, ask) => ask())
  on("session_shutdown", ({ reason }, ask) => {
    release()
    if (reason !== "reload") return ask()
  })
}
