-- Key parts whose text depends on the app's culture. The texts here are model-labelled, after the CLDR patterns;
-- vectors_spec.lua has those that real EF wrote.
local json = require("cosmid.native.json")
local judge = require("spec.support.judge")

local DAY, TIME, MOMENT = '"2026-09-19"', '"13:05:09"', '"2026-09-19T13:05:09+02:00"'

local function item(value, id)
  return ('{"id":%s,"$type":"Item","A":"p#","K":%s}'):format(json.quote(id), value)
end

local function classifier(type_name, from, to, fields)
  fields = fields or {}
  fields.key = { "A", { "K", type = type_name } }
  return judge.item(from or "ef10", to or "ef11", fields)
end

describe("a part that depends on culture", function()
  for _, case in ipairs({
    { "ar-SA", "DateOnly", DAY, "8\u{200F}/4\u{200F}/1448 بعد الهجرة" },
    { "ar-SA", "DateTimeOffset", MOMENT, "8\u{200F}/4\u{200F}/1448 بعد الهجرة 1:05:09 م +02:00" },
    { "ar-SA", "TimeOnly", TIME, "1:05 م" },
    { "ar-SA", "Double", "-1.5E-07", "\u{61C}-1٫5E\u{61C}-07" },
    { "ar-SA", "Double", "1E+21", "1E\u{61C}+21" },
    { "ar-SA", "Double", '"NaN"', "ليس رقمًا" },
    { "ar-SA", "Int64", "-9007199254740993", "\u{61C}-9007199254740993" },
    { "th-TH", "DateOnly", '"0001-01-01"', "1/1/0544" },
    { "fa-IR", "DateOnly", DAY, "1405/6/28" },
    { "fa-IR", "Int32", "-7", "\u{200E}−7" },
    { "fa-IR", "Decimal", "1.5", "1٫50" },
    { "fa-IR on Windows", "Decimal", "1.5", "1/50" },
    { "ps-AF", "DateOnly", DAY, "AP 1405/6/28" },
    { "ps-AF", "Int32", "-7", "\u{200E}-\u{200E}7" },
    { "ko-KR", "DateOnly", DAY, "2026. 9. 19." },
    { "ko-KR", "TimeOnly", TIME, "오후 1:05" },
    { "ko-KR", "DateTimeOffset", MOMENT, "2026. 9. 19. 오후 1:05:09 +02:00" },
    { "bg-BG", "DateOnly", DAY, "19.09.2026\u{202F}г." },
    { "bg-BG", "DateTimeOffset", MOMENT, "19.09.2026\u{202F}г. 13:05:09 ч. +02:00" },
    { "fi-FI", "DateTimeOffset", MOMENT, "19.9.2026 13.05.09 +02:00" },
    { "fi-FI", "Double", '"-Infinity"', "−∞" },
    { "fi-FI", "Single", "0.10000000149011612", "0,1" },
    { "fr-CA", "TimeOnly", TIME, "13 h 05" },
    { "fr-CA", "DateTimeOffset", MOMENT, "2026-09-19 13 h 05 min 09 s +02:00" },
    { "zh-TW", "DateTimeOffset", MOMENT, "2026/9/19 下午1:05:09 +02:00" },
    { "es-MX", "DateTimeOffset", MOMENT, "19/09/2026 01:05:09 p.\u{A0}m. +02:00" },
  }) do
    local culture, type_name, value, text = table.unpack(case)
    it(("is carried over both ways: %s in %s"):format(type_name, culture), function()
      local escaped, raw = "p^23|" .. text:gsub("/", "^2F"), "p#|" .. text
      local forward = classifier(type_name)(item(value, escaped))
      assert.equal(raw, forward.new_id)
      assert.equal(text:find("/") and "slash" or "new_id", forward.reason)
      assert.equal(escaped, classifier(type_name, "ef11", "ef10")(item(value, raw)).new_id)
      assert.equal("kept", classifier(type_name, "ef10", "ef11+switch")(item(value, escaped)).status)
    end)
  end

  for _, case in ipairs({
    { "DateOnly", DAY, { "sku|9^2F19^2F2026", "9^2F19^2F2026|sku", "9^2F19^2F2026|", "1|2|3", "1^|2^|3" } },
    { "DateOnly", DAY, { "", "sku", "sku-1-2-3", "2026", "9^3F19^3F2026", "9^2f19^2f2026", "9/19/2026#", "1:2:3" } },
    { "DateOnly", DAY, { "0f8fad5b-d9cb-469f-a165-70867728950e", "9^2F19^2F2026 13:05:09" } },
    { "TimeOnly", TIME, { "7|13:05", "13:05|7", "13", "noon", "2026-09-19" } },
    { "DateTimeOffset", MOMENT, { "09^2F19^2F2026", "09^2F19^2F2026|13:05:09 +02:00" } },
    { "Decimal", "1.5", { "1|5", "1.5|2", "2.5", "15", "1.5x", "x", "" } },
    { "Int32", "-7", { "7", "-8", "-7|1", "-07", "-7.0" } },
    { "Double", '"Infinity"', { "∞|x", "1" } },
  }) do
    it("cannot be something else than a " .. case[1] .. ", such as " .. case[3][1], function()
      for _, text in ipairs(case[3]) do
        assert.equal("no_format", classifier(case[1])(item(case[2], "p^23|" .. text)).reason, text)
      end
    end)
  end

  it("needs a value of its type in the document", function()
    assert.equal("key_type", classifier("DateOnly")(item('"1^2F2^2F3"', "p^23|1^2F2^2F3")).reason)
    assert.equal("key_type", classifier("TimeOnly")(item("1305", "p^23|13:05")).reason)
    local old = '{"id":"Item|p#|3/9/2021 12:00:00 AM","Discriminator":"Item","A":"p#","K":"not a date, though long"}'
    assert.equal("key_type", classifier("DateTime", "ef5", "ef11")(old).reason)
  end)

  it("cannot be changed by a transform, unless id(doc) gives the new id", function()
    local function transform(doc)
      doc.K = "2026-01-01"
    end
    local function id(doc)
      return doc.A .. "|" .. doc.K
    end
    local old = item(DAY, "p^23|19.09.2026")
    assert.equal("culture", classifier("DateOnly", nil, nil, { transform = transform })(old).reason)
    local classify = classifier("DateOnly", nil, nil, { transform = transform, id = id })
    assert.equal("p#|2026-01-01", classify(old).new_id)
    assert.equal("ok", classify(classify(old).text).status)
  end)

  it("survives a transform of another part", function()
    local classify = classifier("DateOnly", nil, nil, {
      transform = function(doc)
        doc.A = "q"
      end,
    })
    assert.equal("q|19.09.2026", classify(item(DAY, "p^23|19.09.2026")).new_id)
  end)
end)
