const CHANGING = new Set(["bash", "edit", "multiedit", "write", "patch", "apply_patch"])
const HARMLESS = new Set([
  ...["read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "skill", "task", "batch"],
  ...["todowrite", "todoread", "question", "plan_enter", "plan_exit", "invalid"],
])

// An MCP server's tool, or a plug-in's, may write any file.
const isOpaque = (tool) => !(CHANGING.has(tool) || HARMLESS.has(tool) || tool.startsWith("ambient_"))

class Held extends Error {}

// An exception in a plug-in would fail the user's prompt or the tool. Only a hold is meant to.
function guarded(hooks) {
  const guard = (hook) => (input, output) =>
    hook(input, output).catch((error) => {
      if (error instanceof Held) throw error
    })
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, guard(hook)]))
}

export const AmbientAwareness = async ({ directory }) => {
  const families = new Map() // For each sub-agent, the session at the top.
  const replies = new Map()
  const shortened = new Set()
  // OpenCode does not wait for `event`, so each session's calls are kept in order here.
  const queues = new Map()

  function ask(event, session, fields) {
    const given = { hook_event_name: event, session_id: session, cwd: directory, ...fields }
    Object.assign(given, { is_sub: families.has(session), family: families.get(session), can_hold: true })
    const answer = Promise.resolve(queues.get(session)).then(() => run(given))
    queues.set(session, answer)
    answer.then(() => queues.get(session) === answer && queues.delete(session))
    return answer
  }

  const toolOf = (call, args) => ({
    tool_name: call.tool,
    tool_use_id: call.callID,
    tool_input: args,
    is_opaque: isOpaque(call.tool),
  })

  return guarded({
    async "chat.message"({ sessionID }, { message, parts }) {
      shortened.delete(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const words = typed.map((part) => part.text).join("\n")
      const { context: text } = await ask("chat.message", sessionID, { text: words })
      if (!text) return
      // Parts are stored in the order of their ids.
      const id = `${parts.map((part) => part.id).sort().at(-1) ?? `prt_${message.id}`}a`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    async "tool.execute.before"(call, { args }) {
      if (!CHANGING.has(call.tool) && !isOpaque(call.tool)) return
      const { held } = await ask("tool.execute.before", call.sessionID, toolOf(call, args))
      if (held) throw new Held(held)
    },

    async "tool.execute.after"(call, result) {
      const isText = typeof result?.output === "string"
      if (!isText && !Array.isArray(result?.content)) return
      const fields = toolOf(call, call.args)
      if (call.tool === "bash") {
        Object.assign(fields, { output: result.output.slice(-MAX_OUTPUT), exit_code: result.metadata?.exit })
      }
      const { context: text } = await ask("tool.execute.after", call.sessionID, fields)
      if (text && isText) result.output += `\n\n${text}`
      else if (text) result.content.push({ type: "text", text }) // An MCP tool's.
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      replies.set(sessionID, text)
    },

    async event({ event: { type, properties } }) {
      const { sessionID, info, part } = properties
      if (type === "session.created" && info.parentID) {
        families.set(info.id, families.get(info.parentID) ?? info.parentID)
      } else if (type === "session.deleted") {
        await ask(type, info.id)
      } else if (type === "session.idle") {
        const text = replies.get(sessionID)
        replies.delete(sessionID)
        await ask(type, sessionID, { text })
      } else if (type === "session.compacted") {
        await ask(type, sessionID)
      } else if (type === "message.removed" && !shortened.has(sessionID)) {
        shortened.add(sessionID) // An undo removes many at once.
        await ask(type, sessionID)
      } else if (type === "message.part.updated" && part.state?.status === "error") {
        await ask("tool.error", part.sessionID, toolOf(part, part.state.input))
      }
    },
  })
}
