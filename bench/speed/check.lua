-- Sends the requests of a file in turn, and checks each reply. A line holds a body and, after tabs, what its reply must hold.
local requests, expected, sent = {}, {}, 0
local threads = {}
wrong, example = 0, ""

function setup(thread) threads[#threads + 1] = thread end

function init(args)
  for line in io.lines(args[1]) do
    local fields = {}
    for field in line:gmatch("[^\t]+") do fields[#fields + 1] = field end
    local body = table.remove(fields, 1)
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
    expected[body:match('"id":"q(%d+)')] = fields
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function response(status, _, body)
  -- Some servers write the id first and some last. Searching all of a long reply would slow only those.
  local id = (body:sub(1, 80) .. body:sub(-80)):match('"id":"q(%d+)')
  local fields = status == 200 and expected[id]
  local right = fields
  for _, field in ipairs(fields or {}) do right = right and body:find(field, 1, true) end
  if not right then wrong, example = wrong + 1, body:sub(1, 300) end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("RESULT %d %d %d %d %d %s", summary.requests, summary.duration, latency:percentile(50),
    latency:percentile(99), threads[1]:get("wrong") + errors.connect + errors.read + errors.write, threads[1]:get("example")))
end
