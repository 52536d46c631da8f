kind: plugin
name: weather
title: International weather
avatar: 🌤️
description: The forecast for any place, as a table. From Open-Meteo, which needs no key for non-commercial use.
methods:
  - name: get_weather
    description: Get the weather forecast for a city or place, with its temperature and wind.
    adapter: open_meteo_weather
    endpoint: https://api.open-meteo.com/v1/forecast
    lookup_endpoint: https://geocoding-api.open-meteo.com/v1/search
    parameters:
      - name: location
        description: The city. To tell two apart, add a comma and the state or country.
        required: true
      - name: day
        description: today (the default), tomorrow, week, a weekday in English, or YYYY-MM-DD within 16 days.
    questions:
      - What's the weather like in Los Angeles today?
      - Will it rain in Beijing tomorrow?
      - How cold does it get this week?
    examples:
      - turns:
          - user: How is the weather?
            assistant: For which city?
          - user: Lisbon
            arguments: { location: Lisbon }
---
kind: plugin
name: stock_quote
title: Stock quote
avatar: 💹
description: A company's share price today, as a table. From Twelve Data, which needs a free key.
base_url: https://api.twelvedata.com
credentials:
  - { secret: twelve_data, send_as: header, name: Authorization, scheme: apikey }
methods:
  - name: get_stock_quote
    description: Get a company's current stock price, with today's open, high, low and volume, and its 52-week range.
    adapter: twelve_data_quote
    endpoint: /quote
    lookup_endpoint: /symbol_search
    parameters:
      - name: company
        description: The company's name in English, or its ticker symbol in capitals.
        required: true
    questions:
      - Check Apple's stock price today.
      - What is one share of Tesla worth right now?
---
kind: plugin
name: stock_trend
title: Stock trend
avatar: 📈
description: How a company's share price has moved, as a chart. From Twelve Data, which needs a free key.
base_url: https://api.twelvedata.com
credentials:
  - { secret: twelve_data, send_as: header, name: Authorization, scheme: apikey }
methods:
  - name: get_stock_trend
    description: Chart the trend of a company's stock price over the last week, month, quarter or year.
    adapter: twelve_data_trend
    endpoint: /time_series
    lookup_endpoint: /symbol_search
    parameters:
      - name: company
        description: The company's name in English, or its ticker symbol in capitals.
        required: true
      - name: period
        description: How far back to go. The default is month.
        choices: [week, month, quarter, year]
    questions:
      - What is Microsoft's stock market trend?
      - How have Nvidia's shares done over the past year?
