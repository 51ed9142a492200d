-- Sends the requests of a file in turn, and checks each reply. A line holds a body and, after tabs, what its reply must hold.
-- Lines are read as they are sent: with all of them in memory, this took a tenth of the machine from the servers.
local file, head
local expected = {}
local thread
ranOut, wrong, example = 0, 0, ""

function setup(only) thread = only end

function init(args)
  file = io.open(args[1])
  head = wrk.format("POST"):sub(1, -3) .. "Content-Length: "
end

function request()
  local line = file:read()
  if not line then
    ranOut = 1
    wrk.thread:stop()
    return ""
  end
  local ending = line:find("\t", 1, true) - 1
  expected[line:match('"id":"q(%d+)')] = line:sub(ending + 2) .. "\t"
  return head .. ending .. "\r\n\r\n" .. line:sub(1, ending)
end

local function holdsAll(body, fields)
  local start = 1
  while start <= #fields do
    local tab = fields:find("\t", start, true)
    if not body:find(fields:sub(start, tab - 1), 1, true) then return false end
    start = tab + 1
  end
  return true
end

function response(status, _, body)
  -- Some servers write the id first and some last. Searching all of a long reply would slow only those.
  local id = body:match('"id":"q(%d+)', -80) or body:sub(1, 80):match('"id":"q(%d+)') or ""
  local fields = status == 200 and expected[id]
  expected[id] = nil
  if not (fields and holdsAll(body, fields)) then wrong, example = wrong + 1, body:sub(1, 300) end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d %d %d %s", summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), thread:get("ranOut"), thread:get("wrong") + errors.connect + errors.read + errors.write,
    thread:get("example")))
end
