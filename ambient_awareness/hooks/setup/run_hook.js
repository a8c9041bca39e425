// Written by `ambient setup AGENT`, which replaces this file. `--remove` deletes it.
import { spawn } from "node:child_process"

const COMMAND = ["ambient", "hook", "AGENT"]
const TIMEOUT_MS = 10_000
const MAX_OUTPUT = 100_000

// Resolves to the hook's answer, which may have a `context` for the model or why the call is `held`.
function run(given) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"] })
    const chunks = []
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      resolve()
    }, TIMEOUT_MS)
    const finish = () => {
      clearTimeout(timer)
      resolve(Buffer.concat(chunks).toString())
    }
    child.on("error", finish).on("close", finish)
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(given))
  })
    .then((printed) => JSON.parse(printed) ?? {})
    .catch(() => ({}))
}
